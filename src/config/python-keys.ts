// Keys of Python nanobot that have no meaning here. Its default config is full of them and must load quietly.
import { foldKey, isRecord } from "../lib/text/keys.ts";

const ANY = Symbol("whatever its value");

/** By path, with `*` for a name of the user's choosing: the value that Python nanobot writes by default. */
const DEFAULTS: Record<string, unknown> = {
  "agents.defaults.contextBlockLimit": null,
  "agents.defaults.temperature": 0.1,
  "agents.defaults.maxConcurrentSubagents": 1,
  "agents.defaults.failOnToolError": true,
  "agents.defaults.providerRetryMode": "standard",
  "agents.defaults.toolHintMaxLength": 40,
  "agents.defaults.timezoneMode": ANY,
  "agents.defaults.botName": "nanobot",
  "agents.defaults.botIcon": "🐈",
  "agents.defaults.unifiedSession": false,
  "agents.defaults.idleCompactAfterMinutes": 15,
  "agents.defaults.idleCompactCheckIntervalSeconds": 60,
  "agents.defaults.consolidationRatio": 0.5,
  "agents.defaults.dream": { enabled: true, intervalH: 2 },
  "modelPresets.*.label": ANY,
  "modelPresets.*.temperature": 0.1,
  "providers.*.apiType": "auto",
  "providers.*.extraQuery": null,
  "providers.*.thinkingStyle": null,
  "providers.*.region": null,
  "providers.*.profile": null,
  "channels.sendProgress": true,
  "channels.sendToolHints": true,
  "channels.showReasoning": true,
  "channels.extractDocumentText": true,
  "channels.sendMaxRetries": 3,
  "channels.transcriptionProvider": "groq",
  "channels.transcriptionLanguage": null,
  "channels.slack.mode": "socket",
  "channels.slack.webhookPath": ANY,
  "channels.slack.userTokenReadOnly": ANY,
  "channels.slack.doneEmoji": "white_check_mark",
  "channels.slack.includeThreadContext": true,
  "channels.slack.threadContextLimit": 20,
  "channels.feishu.instances": null,
  "channels.feishu.instanceId": ANY,
  "channels.feishu.name": ANY,
  "channels.feishu.displayName": ANY,
  "channels.feishu.avatarUrl": ANY,
  "channels.feishu.identityKey": ANY,
  "channels.feishu.identityFetchedAt": ANY,
  "channels.feishu.encryptKey": ANY,
  "channels.feishu.verificationToken": ANY,
  "channels.feishu.doneEmoji": null,
  "channels.feishu.toolHintPrefix": "🔧",
  "channels.feishu.replyToMessage": false,
  "channels.feishu.topicIsolation": ANY,
  "channels.email.verifyDkim": ANY,
  "channels.email.verifySpf": ANY,
  "channels.email.postAction": null,
  "channels.email.postActionMoveMailbox": null,
  "channels.email.postActionExpunge": false,
  "channels.email.postActionIgnoreSkipped": true,
  "channels.email.subjectPrefix": "Re: ",
  "channels.email.allowedAttachmentTypes": [],
  "channels.email.maxAttachmentSize": 2_000_000,
  "channels.email.maxAttachmentsPerEmail": 5,
  "transcription.enabled": true,
  "transcription.maxDurationSec": 120,
  "transcription.maxUploadMb": 25,
  api: { host: "127.0.0.1", port: 8900, timeout: 120 },
  "gateway.restartMode": "auto",
  "gateway.heartbeat.keepRecentMessages": 8,
  "tools.web.userAgent": null,
  "tools.web.search.maxResults": 5,
  "tools.web.search.timeout": 30,
  "tools.web.fetch": { useJinaReader: true },
  "tools.cliApps": { enable: true, installTimeout: 300, runTimeout: 60, catalogTtlSeconds: 3600 },
  "tools.my": { enable: true, allowSet: false },
  "tools.maxSessionMessagesPerMinute": 6,
  "tools.restrictToWorkspace": ANY,
  "tools.webuiAllowLocalServiceAccess": true,
  "tools.webuiAllowRemotePackageInstall": false,
  "tools.mcpServers.*.type": ANY,
};

/** Whole features, which matter only when they are switched on. */
const FEATURES = [
  "tools.imageGeneration",
  ..."dingtalk matrix mattermost mochat msteams napcat qq signal websocket wecom weixin whatsapp"
    .split(" ")
    .map((name) => `channels.${name}`),
];

/**
 * Undefined for a key that is not Python nanobot's. Otherwise "idle" at its default value, and "used" if it was
 * changed.
 */
export function pythonKey(pattern: string, value: unknown): "idle" | "used" | undefined {
  const matches = (known: string): boolean => foldKey(known) === foldKey(pattern);
  if (FEATURES.some(matches)) return isRecord(value) && value.enabled === true ? "used" : "idle";
  const known = Object.keys(DEFAULTS).find(matches);
  return known === undefined ? undefined : isDefault(value, DEFAULTS[known]) ? "idle" : "used";
}

function isDefault(value: unknown, standard: unknown): boolean {
  if (Array.isArray(value) && value.length === 0) return true;
  if (!isRecord(value) || !isRecord(standard)) return standard === ANY || value === standard || !value;
  return Object.entries(value).every(([key, inner]) => {
    const known = Object.keys(standard).find((name) => foldKey(name) === foldKey(key));
    return isDefault(inner, known && standard[known]);
  });
}
