/** Acts on each item in turn. One that fails holds up no other, and the first error is thrown at the end. */
export async function eachDespiteErrors<T>(items: T[], act: (item: T) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  for (const item of items) await act(item).catch((error: unknown) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}
