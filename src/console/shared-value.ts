// A value that lives outside any one component, such as the login or the messages that wait to be sent.
import { useLayoutEffect, useState } from "preact/hooks";

export interface SharedValue<T> {
  get(): T;
  set(value: T): void;
  /** A hook: the component is drawn again whenever the value changes. */
  use(): T;
}

export function sharedValue<T>(initial: T): SharedValue<T> {
  let current = initial;
  const listeners = new Set<(value: T) => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener(value);
    },
    use() {
      const [, setValue] = useState(current);
      useLayoutEffect(() => {
        listeners.add(setValue);
        setValue(current);
        return () => listeners.delete(setValue);
      }, []);
      return current;
    },
  };
}
