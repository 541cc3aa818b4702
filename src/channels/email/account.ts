// The bot's mailbox as the settings describe it, and what its two servers have in common.
import { ChannelError } from "../../domain/channel.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { describeError, errorCode } from "../../lib/errors.ts";
import { parseAddress } from "./definition.ts";

export interface EmailSettings {
  allowFrom?: string[];
  consentGranted: boolean;
  imapHost: string;
  imapPort: number;
  imapUsername: string;
  imapPassword: string;
  imapMailbox: string;
  imapUseSsl: boolean;
  smtpHost: string;
  smtpPort: number;
  smtpUsername?: string;
  smtpPassword?: string;
  smtpUseTls: boolean;
  smtpUseSsl: boolean;
  fromAddress?: string;
  authservId?: string;
  autoReplyEnabled: boolean;
  markSeen: boolean;
  maxBodyChars: number;
  pollIntervalSeconds: number;
  proxy?: string;
}

/** Providers lock an account after too many failed logins. So after a few, each further one waits this long. */
const QUICK_LOGINS = 5;
const LOGIN_PAUSE_MS = 5 * MINUTE_MS;

export const LOGIN_HINT = "Most providers want an app password here, and not the account's own";

export function requireConsent({ consentGranted }: EmailSettings): void {
  if (consentGranted) return;
  throw new ChannelError(
    "setup",
    "The bot may not use this mailbox until you say so: put true in channels.email.consentGranted.",
  );
}

/** The bot's addresses. It writes from the first. */
export function ownAddresses({ fromAddress, smtpUsername, imapUsername }: EmailSettings): [string, ...string[]] {
  const [first, ...others] = [fromAddress, smtpUsername, imapUsername].flatMap(
    (text) => parseAddress(text ?? "") ?? [],
  );
  if (first) return [first, ...others];
  throw new ChannelError("setup", "The login is no address, so put the bot's address in channels.email.fromAddress.");
}

/** `noTls` is the setting for a server that does not start with TLS. */
export function cannotReach(server: string, error: unknown, noTls: string): ChannelError {
  if (errorCode(error) === "ERR_SSL_WRONG_VERSION_NUMBER") {
    return new ChannelError(
      "setup",
      `${server} does not start with TLS on that port. Check the port, or set ${noTls}.`,
    );
  }
  return new ChannelError("transient", `${server} could not be reached (${describeError(error)}).`);
}

/** Wrap each attempt on one server in the returned function. After several refused logins, it asks for a long pause. */
export function createLoginThrottle(): (attempt: Promise<void>) => Promise<void> {
  let refusals = 0;
  return async (attempt) => {
    try {
      await attempt;
      refusals = 0;
    } catch (error) {
      if (!(error instanceof ChannelError)) throw error;
      refusals = error.fault === "setup" ? refusals + 1 : 0;
      throw refusals > QUICK_LOGINS
        ? new ChannelError("setup", error.message, { retryAfterMs: LOGIN_PAUSE_MS })
        : error;
    }
  };
}
