import type { Model } from "../../domain/model.ts";

const SILENCE_MS = 60_000;
const TROUBLE_MS = 15_000;

/** Tells the user, once a turn, why they are still waiting: the model has not begun, or keeps failing. */
export function withSlowNotice(model: Model, notify: (text: string) => void): Model {
  let told = false;
  const tell = (text: string): void => {
    if (!told) notify(text);
    told = true;
  };
  return {
    ...model,
    async complete(request, emit) {
      const started = Date.now();
      const silence = setTimeout(
        () => tell("The model is slow to answer. I am still waiting; /stop gives up."),
        SILENCE_MS,
      );
      try {
        return await model.complete(request, (event) => {
          if (event.type === "text") clearTimeout(silence);
          if (event.type === "retry" && Date.now() + event.waitMs - started >= TROUBLE_MS) {
            tell(`${event.reason} I am still trying.`);
          }
          emit(event);
        });
      } finally {
        clearTimeout(silence);
      }
    },
  };
}
