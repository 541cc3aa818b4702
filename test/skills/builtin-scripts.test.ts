import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchHome } from "../assistant/scratch.ts";
import { closing } from "../e2e/world.ts";
import { repo } from "../fakes/home.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { behindProxy, startHttpProxy, startSocksProxy } from "../fakes/strict-proxy.ts";
import { startWeather } from "../fakes/weather.ts";

/** Runs a script from a copy of its skill alone, under a package.json that calls every .js file CommonJS. */
function script(skill: string, file: string, env: object) {
  const home = scratchHome();
  home.write("package.json", '{"type": "commonjs"}');
  cpSync(join(repo, "builtin-skills", skill), home.path("skill"), { recursive: true });
  return (line: string, more = {}) =>
    new Promise<string>((done) => {
      const args = [home.path("skill/scripts", file), ...line.split(" ")];
      execFile(process.execPath, args, { env: { PATH: process.env.PATH, ...env, ...more } }, (error, stdout, stderr) =>
        done(error ? `exit ${error.code}: ${stdout}${stderr}` : stdout),
      );
    });
}

async function startRates() {
  return closing(
    await serve(async ({ url }, response) => {
      const base = url.pathname.replace("/v6/latest/", "");
      const rates = { USD: 1, CNY: 7.25, KWD: 0.3071 };
      if (base === "USD") {
        sendJson(response, 200, { result: "success", time_last_update_utc: "Fri, 01 Jan 2027 00:02:31 +0000", rates });
      } else if (base === "EUR") response.writeHead(429).end("<html>Slow down</html>");
      else if (base === "GBP") response.destroy();
      else sendJson(response, 200, { result: "error", "error-type": "unsupported-code" });
    }),
  );
}

test("the exchange-rate script converts, and names what is wrong", async () => {
  const convert = script("exchange-rate", "convert.mjs", { EXCHANGE_RATE_API: (await startRates()).url });
  const cases = {
    "1,234.50 usd CNY kwd": /^1234.5 USD = 8,950.13 CNY \(1 USD = 7.25 CNY\)\n.* = 379.11 KWD .*\n.*01 Jan 2027\n$/,
    "0.01 USD KWD": /= 0.003071 KWD/,
    "100USD to RMB": /^100 USD = 725.00 CNY/,
    "USD CNY": /^1 USD = 7.25 CNY/,
    "100 USD": /^exit 2: Usage/,
    "5 dollars CNY": /^exit 2: "dollars" is not a currency code/,
    "5 USD CNY ABC": /^exit 2: There is no rate for ABC/,
    "5 XYZ USD": /^exit 2: There is no rate for XYZ/,
    "5 EUR USD": /^exit 1: .* gave no rates \(HTTP 429\)/,
    "5 GBP USD": /^exit 1: Cannot reach/,
  };
  for (const [line, expected] of Object.entries(cases)) expect(await convert(line)).toMatch(expected);
});

test("an amount is read as it was meant, or refused if it has two readings", async () => {
  const convert = script("exchange-rate", "convert.mjs", { EXCHANGE_RATE_API: (await startRates()).url });
  const cases = {
    "1.000 USD": /^exit 2: "1.000" is ambiguous.* 1000 for thousands, or 1.0000 for decimals/,
    "25.500 USD": /^exit 2: "25.500" is ambiguous/,
    "1,500 KWD": /^exit 2: "1,500" is ambiguous/,
    "1,5 USD": /^exit 2: "1,5" is not an amount/,
    "00 USD": /^exit 2: "00" is not an amount.*no currency sign/,
    "1,500 USD": /^1500 USD/,
    "0.125 USD": /^0.125 USD/,
    "1.234,56 USD": /^1234.56 USD/,
    "1.000.000 USD": /^1000000 USD/,
    "1 234,50 USD": /^1234.5 USD/,
    "1,23,456 USD": /^123456 USD/,
    "１.１万 USD": /^11000 USD/,
  };
  for (const [amount, expected] of Object.entries(cases)) expect(await convert(`${amount} CNY`)).toMatch(expected);
});

test("the forecast has each day's conditions and chance of rain, and no figure that the service lacks", async () => {
  const forecast = script("weather", "forecast.mjs", { WEATHER_API: closing(await startWeather()).url });
  expect(await forecast("Lisbon --days 3")).toBe(`Weather in Lisbon, Portugal (from Open-Meteo)
Now: partly cloudy, temperature 14°C, feels like 13°C, wind 11 km/h, humidity 71%
Today, Monday 2027-01-04: partly cloudy, low 9°C, high 16°C, chance of rain 5%, wind 14 km/h
Tomorrow, Tuesday 2027-01-05: rain, low 10°C, high 13°C, chance of rain 85%, 12.7 mm, wind 32 km/h
Wednesday 2027-01-06: snow, low 0°C, high 3°C, 2 mm
`);
  expect(await forecast("New York --imperial")).toMatch(/New York, United States[^]*low 51°F.*0.50 in, wind 20 mph/);
  expect(await forecast("北京")).toMatch(/^Weather in 北京市, 中国/);
  for (const line of ["", "CITY", "Anytown", "Lisbon --days 40", "Lisbon --tomorrow"]) {
    expect(await forecast(line)).toMatch(/^exit 2: Usage/);
  }
});

test("wttr.in answers when Open-Meteo fails or does not know the place", async () => {
  const weather = closing(await startWeather());
  const forecast = script("weather", "forecast.mjs", { WEATHER_API: weather.url });
  expect(await forecast("Lisboa")).toMatch(/^Weather in Lisboa, Portugal \(from wttr.in\)/);
  expect(await forecast("Atlantis")).toMatch(/^exit 2: No place called "Atlantis"/);
  weather.settings.openMeteo = false;
  expect(await forecast("Lisbon")).toContain("2027-01-05: light rain, low 8°C, high 14°C, chance of rain 78%, 1.4 mm");
  weather.settings.wttr = false;
  expect(await forecast("Lisbon")).toMatch(/^exit 1: .*Daily API request limit exceeded/);
});

test("the scripts follow the proxy variables, except to loopback, and a failure shows no password", async () => {
  const [rates, weather] = [await startRates(), closing(await startWeather())];
  const [http, socks] = [closing(await startHttpProxy({ login: "me:s3cret" })), closing(await startSocksProxy())];
  const convert = script("exchange-rate", "convert.mjs", { EXCHANGE_RATE_API: behindProxy(rates.url) });
  const forecast = script("weather", "forecast.mjs", { WEATHER_API: behindProxy(weather.url) });
  expect(await convert("2 USD CNY", { HTTP_PROXY: http.url })).toContain("14.50 CNY");
  expect(await forecast("Lisbon", { all_proxy: socks.url })).toContain("chance of rain 85%");

  http.close();
  const failure = await convert("2 USD CNY", { http_proxy: http.url });
  expect(failure).toContain(`through the proxy ${http.address}`);
  expect(failure).not.toContain("s3cret");
  expect(await convert("2 USD CNY", { http_proxy: http.url, EXCHANGE_RATE_API: rates.url })).toContain("14.50 CNY");
});

test("the skills' copies of get-json.mjs are the same", () => {
  const copy = (skill: string) => readFileSync(join(repo, "builtin-skills", skill, "scripts/get-json.mjs"), "utf8");
  expect(copy("weather")).toBe(copy("exchange-rate"));
});
