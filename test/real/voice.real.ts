// A voice note, in the format that Telegram sends, through a real whisper.cpp server.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { closing, telegramWorld } from "../e2e/world.ts";
import { echo } from "../fakes/script.ts";
import { until } from "../fakes/until.ts";
import { run } from "./install.ts";
import { startWhisper } from "./servers.ts";

test.each([
  // The smallest Whisper model may mishear a word of the synthetic voice.
  [true, /what will the \w+ be like tomorrow/i],
  [false, /Start whisper-server with --convert/],
])("a spoken question reaches whisper.cpp (--convert: %s)", async (convert, expected) => {
  const whisper = closing(await startWhisper({ convert }));
  const { model, home, chat, gateway } = await telegramWorld({
    config: { providers: { whisper: { apiBase: whisper.url } }, transcription: { provider: "whisper" } },
  });
  const [spoken, note] = [home.path("spoken.wav"), home.path("note.oga")];
  run("espeak-ng", ["-s", "130", "-w", spoken, "What will the weather be like tomorrow?"]);
  run("ffmpeg", ["-loglevel", "error", "-i", spoken, "-c:a", "libopus", "-f", "ogg", note]);
  model.respond(echo);
  await gateway();
  chat.voice(readFileSync(note));
  // On a busy processor, transcribing takes longer than the usual deadline.
  await until(() => chat.texts.length > 0, 600_000);
  expect(chat.texts[0]).toMatch(expected);
});
