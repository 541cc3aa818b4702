// Lengths of time, in milliseconds.

export const MINUTE_MS = 60_000;
export const HOUR_MS: number = 60 * MINUTE_MS;
/** Always 24 hours. A day of the calendar may have 23 or 25. */
export const DAY_MS: number = 24 * HOUR_MS;
