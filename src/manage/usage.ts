// What the bot has spent. The operation is in assistant/commands/, because the /usage chat command needs it too.
export {
  GROUPINGS,
  inputTokens,
  percentCached,
  summarizeUsage,
  type UsageSummary,
} from "../assistant/commands/usage.ts";
