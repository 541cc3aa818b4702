// The shapes that the Messages API answers with a 400.
import { inspectImage } from "./images.ts";
import { demand } from "./server.ts";

export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: object;
  tool_use_id?: string;
  is_error?: boolean;
  content?: string | Block[];
  source?: { type: string; media_type?: string; data?: string };
  cache_control?: object | null;
}

export interface AnthropicBody {
  model: string;
  max_tokens: number;
  system?: string | Block[];
  tools?: { name: string; type?: string; description?: string; input_schema?: Schema; cache_control?: object }[];
  messages: { role: Turn["role"]; content: string | Block[] }[];
  thinking?: { type: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior?: string } };
  tool_choice?: { type: string };
  output_config?: { effort?: string };
  [field: string]: unknown;
}

export interface Turn {
  role: "user" | "assistant" | "system";
  content: Block[];
}

type Schema = Record<string, unknown>;

const words = (text: string) => new Set(text.split(/\s+/));
const FIELDS = words(`model max_tokens messages cache_control container diagnostics inference_geo metadata output_config
  service_tier speed stop_sequences stream system thinking tool_choice tools compaction context_management`);
const KEYWORDS = words(`type properties required additionalProperties patternProperties propertyNames items prefixItems
  description title default examples enum const anyOf oneOf allOf not $ref $defs definitions format pattern minimum
  maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minProperties
  maxProperties`);
const BLOCKS = {
  user: words("text image document search_result tool_result"),
  assistant: words("text thinking redacted_thinking tool_use server_tool_use web_search_tool_result compaction"),
  system: words("text"),
};

/** 5.6 for claude-sonnet-5-6, and 0 for a model that is not Claude. */
export function generation(model: string): number {
  const [, major = 0, minor = 0] = /^claude-[a-z]+-(\d+)(?:-(\d)(?!\d))?/.exec(model) ?? [];
  return Number(`${major}.${minor}`);
}

export const blocksOf = (content: string | Block[] = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

/** The blocks with those inside tool results. */
export const withNested = (blocks: Block[]): Block[] =>
  blocks.flatMap((block) =>
    block.type === "tool_result" && Array.isArray(block.content) ? [block, ...block.content] : [block],
  );

/** The messages with neighbours of one role merged, as the API reads them. */
export function turnsOf({ messages }: AnthropicBody): Turn[] {
  demand(Array.isArray(messages) && messages.length, "messages: at least one message is required");
  const turns: Turn[] = [];
  for (const [index, { role, content }] of messages.entries()) {
    demand(role in BLOCKS, `messages.${index}.role: Unexpected role "${role}"`);
    demand(content?.length, `messages.${index}: all messages must have non-empty content`);
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
    turns.at(-1)!.content.push(...blocksOf(content));
  }
  return turns;
}

export function checkParameters(body: AnthropicBody): void {
  for (const field of Object.keys(body)) {
    demand(!["temperature", "top_p", "top_k"].includes(field), `\`${field}\` is not supported for this model`);
    demand(FIELDS.has(field), `${field}: Extra inputs are not permitted`);
  }
  demand(typeof body.model === "string", "model: Field required");
  demand(Number.isInteger(body.max_tokens) && body.max_tokens > 0, "max_tokens: must be a positive integer");
  demand(body.max_tokens <= 128_000, `max_tokens: ${body.max_tokens} > 128000, which is the maximum allowed`);
  demand(body.stream, "stream: this fake only streams");
  const effort = body.output_config?.effort ?? "medium";
  demand(/^(low|medium|high|xhigh|max)$/.test(effort), `output_config.effort: "${effort}" is not a valid level`);
  const version = generation(body.model);
  const older = version > 0 && version < 4.6;
  demand(!(older && body.thinking?.type === "adaptive"), "adaptive thinking is not supported on this model");
  demand(!(older && body.output_config?.effort), "This model does not support the effort parameter.");
  const budget = body.thinking?.budget_tokens;
  demand(!budget || (budget >= 1024 && budget < body.max_tokens), "thinking.budget_tokens is out of range");
  demand(version < 4.7 || !body.thinking?.budget_tokens, "thinking.budget_tokens is not supported for this model");
  if (version >= 5.5 && /sonnet|opus/.test(body.model)) {
    demand(body.thinking?.type !== "disabled", "thinking cannot be disabled for this model");
    demand(!/any|tool/.test(body.tool_choice?.type ?? ""), "tool_choice: this model cannot be forced to use a tool");
  }
  const tools = body.tools ?? [];
  demand(new Set(tools.map(({ name }) => name)).size === tools.length, "tools: Tool names must be unique");
  for (const [index, { name, type = "custom", input_schema }] of tools.entries()) {
    demand(/^[\w-]{1,64}$/.test(name), `tools.${index}.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'`);
    if (type !== "custom") continue;
    demand(input_schema?.type === "object", `tools.${index}.input_schema.type: Input should be 'object'`);
    checkSchema(input_schema, `tools.${index}.input_schema`);
  }
}

function checkSchema(schema: unknown, path: string): void {
  if (typeof schema !== "object" || !schema) return;
  for (const [keyword, value] of Object.entries(schema)) {
    demand(KEYWORDS.has(keyword), `${path}: unsupported schema keyword "${keyword}"`);
    if (/^(properties|patternProperties|\$defs|definitions|prefixItems|(any|one|all)Of)$/.test(keyword)) {
      for (const [key, inner] of Object.entries(value as Schema)) checkSchema(inner, `${path}.${keyword}.${key}`);
    } else if (/^(items|not|additionalProperties|propertyNames)$/.test(keyword)) {
      checkSchema(value, `${path}.${keyword}`);
    }
  }
}

export function checkTurns(body: AnthropicBody, turns: Turn[], seesImages: boolean): void {
  const version = generation(body.model);
  demand(
    turns.at(-1)?.role !== "assistant" || (version > 0 && version < 4.6),
    "This model does not support assistant message prefill. The conversation must end with a user message.",
  );
  const system = body.system ? blocksOf(body.system) : [];
  for (const block of system) checkText(block, "system");
  const everything = withNested(turns.flatMap(({ content }) => content));
  const marks = [body, ...(body.tools ?? []), ...system, ...everything].filter((part) => part.cache_control).length;
  demand(marks <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
  const maxSide = everything.filter(({ type }) => type === "image").length > 20 ? 2000 : 8000;

  const used = new Set<string>();
  const open = new Set<string>();
  for (const [index, { role, content }] of turns.entries()) {
    const due = [...open];
    if (role === "system") {
      demand(version >= 4.8, `messages.${index}: Unexpected role "system"`);
      const placed = turns[index - 1]?.role === "user" && turns[index + 1]?.role !== "user";
      demand(
        placed,
        `messages.${index}: a system message must follow a user turn, and be last or precede the assistant`,
      );
    }
    for (const [position, block] of content.entries()) {
      const path = `messages.${index}.content.${position}`;
      demand(BLOCKS[role].has(block.type), `${path}: a ${role} message cannot hold a \`${block.type}\` block`);
      for (const inner of withNested([block])) {
        if (inner.type === "text") checkText(inner, path);
        if (inner.type !== "image") continue;
        demand(seesImages, `${path}: this model does not support image input`);
        checkImage(inner, path, maxSide);
      }
      if (block.type === "thinking") {
        demand(!block.cache_control, `${path}.cache_control: Extra inputs are not permitted`);
      }
      if (block.type === "tool_use") {
        const { id = "", name = "", input } = block;
        demand(/^[\w-]+$/.test(id), `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
        demand(
          /^[\w-]{1,64}$/.test(name),
          `${path}.tool_use.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'`,
        );
        demand(input?.constructor === Object, `${path}.tool_use.input: Input should be a valid dictionary`);
        demand(!used.has(id), `${path}: \`tool_use\` ids must be unique`);
        used.add(id);
        open.add(id);
      }
      if (block.type === "tool_result") {
        const { tool_use_id: id = "" } = block;
        demand(due.includes(id), `${path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}`);
        demand(open.delete(id), `${path}: each tool_use must have a single result. Found several for ${id}`);
        demand(position < due.length, `${path}: \`tool_result\` blocks must come first in their message`);
        demand(!block.is_error || block.content?.length, `${path}: content cannot be empty if \`is_error\` is true`);
      }
    }
    const missing = due.filter((id) => open.has(id)).join(", ");
    demand(
      !missing,
      `messages.${index - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${missing}`,
    );
  }
}

function checkText({ text }: Block, path: string): void {
  demand(text, `${path}: text content blocks must be non-empty`);
  demand(text.trim(), `${path}: text content blocks must contain non-whitespace text`);
}

function checkImage({ source }: Block, path: string, maxSide: number): void {
  if (source?.type !== "base64") return;
  const { media_type: type = "", data = "" } = source;
  demand(
    /^image\/(jpeg|png|gif|webp)$/.test(type),
    `${path}.image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`,
  );
  demand(data.length <= 5 * 2 ** 20, `${path}.image.source.base64: image exceeds 5 MB maximum`);
  const image = inspectImage(Buffer.from(data.slice(0, 64), "base64"));
  demand(image, `${path}: Could not process image`, 400, "media_processing_failed");
  demand(image.type === type, `${path}: Image does not match the provided media type ${type}`);
  demand(
    image.side <= maxSide,
    `${path}: image dimensions exceed ${maxSide} pixels`,
    400,
    "image_dimensions_too_large",
  );
}
