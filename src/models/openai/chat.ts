export { connect } from "../anthropic.ts";
