// A file in a chat: an image is shown, and anything else can be saved. Both are fetched with the login.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatSize } from "../../lib/text/format.ts";
import type { WebFile } from "../../manage/web-chats.ts";
import { download } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Failure, Spinner } from "../ui/basics.tsx";
import { Icon } from "../ui/icons.tsx";

/** Not SVG, which can hold a script. */
const IMAGE = /\.(png|jpe?g|gif|webp|avif)$/i;

export function saveFile(name: string, blob: Blob): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function useImage({ id, name }: WebFile): [url: string | undefined, onBroken: () => void] {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const ending = IMAGE.exec(name)?.[1]?.toLowerCase().replace("jpg", "jpeg");
    if (!ending) return;
    const loading = download(id).then((blob) => URL.createObjectURL(new Blob([blob], { type: `image/${ending}` })));
    // The button below says what is wrong, if it is pressed.
    loading.then(setUrl, () => {});
    return () => void loading.then(URL.revokeObjectURL, () => {});
  }, [id]);
  return [url, () => setUrl(undefined)];
}

/** `path` is where the original is. */
export function ChatFile({ file, path }: { file: WebFile; path?: string }): VNode {
  const [image, onBroken] = useImage(file);
  const saving = useAction();
  return (
    <div class="chat-file">
      {image && <img src={image} alt={`The image ${file.name}`} onError={onBroken} />}
      <button
        type="button"
        class="chip"
        title={path}
        onClick={() => saving.run(async () => saveFile(file.name, await download(file.id)))}
      >
        {saving.isBusy ? <Spinner /> : <Icon name="file" />}
        <span class="hidden">Save </span>
        <span class="one-line">{file.name}</span>
        <small>{formatSize(file.size)}</small>
      </button>
      <Failure error={saving.error && `${saving.error}${path ? ` It was sent from ${path}.` : ""}`} />
    </div>
  );
}
