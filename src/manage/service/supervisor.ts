// The types that systemd.ts and launchd.ts share. A supervisor is the system's program that keeps a service running.
/** The program that the supervisor is to keep running. */
export interface Daemon {
  name: string;
  command: string[];
  /** The user's PATH, without which skills would not find their programs. */
  path: string;
}

export interface SupervisorCommand {
  command: [program: string, ...args: string[]];
  mayFail?: true;
}

/** A daemon's service file, and the commands that start and stop it, for one supervisor. */
export interface ServiceDefinition {
  name: string;
  file: string;
  text: string;
  start: SupervisorCommand[];
  stop: SupervisorCommand[];
  /** Run after the service's file has been deleted. */
  afterRemoval: SupervisorCommand[];
  advice: string[];
}

/**
 * How long the supervisor waits before it kills the gateway, which needs up to 5 s to finish its turns and send
 * replies.
 */
export const STOP_SECONDS = 15;
