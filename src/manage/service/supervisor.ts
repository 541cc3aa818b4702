/** What is to be kept running. */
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

/** A daemon in one supervisor's terms. */
export interface ServiceDefinition {
  name: string;
  file: string;
  text: string;
  start: SupervisorCommand[];
  stop: SupervisorCommand[];
  /** After the file is gone. */
  afterRemoval: SupervisorCommand[];
  advice: string[];
}

/** Above the 5 s in which the gateway finishes its turns and sends their replies. */
export const STOP_SECONDS = 15;
