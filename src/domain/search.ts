// What the searches of skills and of conversations share.

/** Who a search by meaning is for, since embedding its query is a request that costs money and takes time. */
export interface Asker {
  byGuest: boolean;
  signal?: AbortSignal;
}
