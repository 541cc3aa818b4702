// What an owner does about people who ask to talk to the bot: list, approve, deny and revoke. The operations are in
// assistant/access/, because the /pairing chat command needs them too.
export { approve, deny, listPairings, revoke, type Pairing } from "../assistant/access/pairing.ts";
