// What the weather and exchange-rate skills talk to, on loopback, with figures that no model can know by heart.
import { sendJson, serve } from "../fakes/server.ts";

const PER_DOLLAR = { USD: 1, CNY: 6.4137, EUR: 0.7719, GBP: 0.6413, JPY: 171.37, CHF: 1.0931, CAD: 1.5273 };
const CITIES = [
  ["Lisbon", "里斯本"],
  ["Oslo", "奥斯陆"],
  ["Beijing", "北京"],
  ["Shanghai", "上海"],
  ["Tokyo", "东京"],
  ["Paris", "巴黎"],
  ["Cairo", "开罗"],
  ["London", "伦敦"],
];

export const rateOf = (from: string, to: string) => Number((PER_DOLLAR[to] / PER_DOLLAR[from]).toPrecision(5));
/** In °C. */
export const temperatureIn = (city: string) => 31 + CITIES.findIndex(([name]) => name === city);

function answer({ pathname, searchParams: query }: URL): object | undefined {
  const base = /^\/v6\/latest\/(\w+)$/.exec(pathname)?.[1];
  if (base) {
    if (!(base in PER_DOLLAR)) return { result: "error", "error-type": "unsupported-code" };
    const rates = Object.fromEntries(Object.keys(PER_DOLLAR).map((code) => [code, rateOf(base, code)]));
    return { result: "success", time_last_update_utc: new Date().toUTCString(), rates };
  }
  if (pathname === "/v1/search") {
    const wanted = (query.get("name") ?? "").split(",")[0].toLowerCase();
    const latitude = CITIES.findIndex((names) => names.some((name) => name.toLowerCase() === wanted));
    return latitude === -1 ? {} : { results: [{ name: CITIES[latitude][0], latitude, longitude: 0 }] };
  }
  if (pathname !== "/v1/forecast") return undefined;
  const days = Array.from({ length: Number(query.get("forecast_days")) }, (_, day) => day);
  return {
    current: { weather_code: 0, temperature_2m: temperatureIn(CITIES[Number(query.get("latitude"))][0]) },
    daily: {
      time: days.map((day) => new Date(Date.now() + day * 86_400_000).toISOString().slice(0, 10)),
      weather_code: days.map(() => 2),
      temperature_2m_min: days.map((day) => 12 + day),
      temperature_2m_max: days.map((day) => 40 + day),
    },
  };
}

/** `config` and `env` point the skills here. The server is also a proxy that refuses whatever else a model tries. */
export async function startServices() {
  let lookups = 0;
  const { server, url, close } = await serve(async (request, response) => {
    const found = answer(request.url);
    if (found) lookups++;
    sendJson(response, found ? 200 : 404, found ?? {});
  });
  server.on("connect", (_request, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  return {
    close,
    /** How many requests it has answered. */
    lookups: () => lookups,
    config: {
      tools: { exec: { allowedEnvKeys: ["EXCHANGE_RATE_API", "WEATHER_API"] }, ssrfWhitelist: [new URL(url).hostname] },
    },
    env: { EXCHANGE_RATE_API: url, WEATHER_API: url, http_proxy: url, https_proxy: url },
  };
}
