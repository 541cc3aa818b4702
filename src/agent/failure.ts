// Describes why a turn failed, and whether the cause lies outside the work itself.
import { ModelError } from "../domain/model.ts";
import { describeError, errorCode } from "../lib/errors.ts";
import { NoAccessError } from "../models/resolve.ts";
import { StoreError } from "../store/store-error.ts";

/** How a turn ended when it did not work. */
export interface TurnFailure {
  kind: "failed";
  reason: string;
  /**
   * Set when the work itself is not at fault. An `outage` ends by itself: a model that is down, a full disk, a locked
   * database, a module that cannot be loaded. `access` means that the key is missing, or that the provider refuses the
   * key, account or model.
   */
  cause?: "outage" | "access";
  /** The prompt does not fit the context window, even after a summary. */
  overflowed?: true;
  /** The model or its provider's filter would not answer. */
  declined?: true;
}

/** The message is searched as well as the code, since an error is often wrapped in one that explains it. */
const SYSTEM_OUTAGE = /\b(ENOSPC|EDQUOT|EMFILE|ENFILE|ENOMEM|EAGAIN|EIO|EROFS)\b|MODULE_NOT_FOUND/;

export function failureOf(error: unknown): TurnFailure {
  const failure: TurnFailure = { kind: "failed", reason: describeError(error) };
  const lacksAccess = error instanceof NoAccessError || (error instanceof ModelError && error.fault === "access");
  if (lacksAccess) return { ...failure, cause: "access" };
  if (error instanceof ModelError && error.fault === "overflow") return { ...failure, overflowed: true };
  if (error instanceof ModelError && error.fault === "filtered") return { ...failure, declined: true };
  const isOutage =
    error instanceof ModelError
      ? error.fault === "transient"
      : error instanceof StoreError || SYSTEM_OUTAGE.test(`${errorCode(error) ?? ""} ${failure.reason}`);
  return isOutage ? { ...failure, cause: "outage" } : failure;
}
