// Deleting a conversation, which both the Chat and the Conversations screen offer.
import { call } from "../api.ts";
import { confirm, toast } from "../ui/dialog.tsx";

/** Asks first. Returns whether it was deleted. */
export async function deleteConversation(id: string): Promise<boolean> {
  const body = (
    <p>
      It is erased from the database and from its snapshots, which cannot be undone. Its jobs, and what the bot has
      saved to memory, stay.
    </p>
  );
  if (!(await confirm({ title: "Delete this conversation?", body, verb: "Delete for good", isDangerous: true }))) {
    return false;
  }
  await call("conversations/delete", { id });
  toast("Deleted.");
  return true;
}
