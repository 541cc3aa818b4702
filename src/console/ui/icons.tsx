// The icons, each one path on a grid of 24. They are decoration: a control's name comes from its text or its label.
import type { VNode } from "preact";

const CIRCLE = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";

const PATHS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-6l-4 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4",
  skills: "M4 4h6v6H4zM4 14h6v6H4zM14 14h6v6h-6zM17 3l4 4-4 4-4-4z",
  conversations: "M4 6h.01M9 6h11M4 12h.01M9 12h11M4 18h.01M9 18h7",
  jobs: `${CIRCLE}M12 7v5l3 2`,
  memory: "M12 6c-2-1.5-5-2-9-2v14c4 0 7 .5 9 2 2-1.5 5-2 9-2V4c-4 0-7 .5-9 2v14",
  overview: "M5 20v-7M12 20V4M19 20V9",
  theme: `${CIRCLE}M12 3v18M12 8h5M12 12h7M12 16h5`,
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  save: "M12 4v11M7 10l5 5 5-5M5 20h14",
  stop: "M7 7h10v10H7z",
  attach: "M16 7v9a4 4 0 0 1-8 0V6a2.5 2.5 0 0 1 5 0v9a1 1 0 0 1-2 0V8",
  back: "M15 5l-7 7 7 7",
  chevron: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4.5 4.5L19 7",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.01",
  info: `${CIRCLE}M12 11v5M12 8v.01`,
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  play: "M8 5l11 7-11 7z",
  pause: "M8 5v14M16 5v14",
  key: "M12 15a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M11 12l9-8M17 7l3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return <img class="logo" src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" />;
}
