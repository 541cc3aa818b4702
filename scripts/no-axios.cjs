// Stands in for axios in Feishu's SDK, which sets up a client of it when it loads, and is then given ours.
const none = { use() {} };
exports.create = () => ({ interceptors: { request: none, response: none } });
