// A loopback Open-Meteo and wttr.in in one, for the weather skill's WEATHER_API.
import { sendJson, serve } from "./server.ts";

const PLACES: Record<string, object> = {
  "en Lisbon": { name: "Lisbon", admin1: "Lisbon", country: "Portugal", population: 517_802 },
  "en New York": { name: "New York", admin1: "New York", country: "United States", population: 8_804_190 },
  // The real service knows the capital only by its longer name.
  "zh 北京": { name: "北京", admin1: "重庆市", country: "中国" },
  "zh 北京市": { name: "北京市", admin1: "北京市", country: "中国", population: 18_960_744 },
};
const CURRENT: Record<string, number> = {
  weather_code: 2,
  temperature_2m: 14.3,
  apparent_temperature: 12.8,
  wind_speed_10m: 11.2,
  relative_humidity_2m: 71,
};
/** Today, tomorrow and every later day. A figure that no model gives is null. */
const DAILY: Record<string, (number | null)[]> = {
  weather_code: [2, 63, 73],
  temperature_2m_min: [9.1, 10.4, -0.2],
  temperature_2m_max: [15.6, 13.2, 3],
  precipitation_probability_max: [5, 85, null],
  precipitation_sum: [0, 12.7, 2],
  wind_speed_10m_max: [14, 32.4, null],
};

const words = (value: string) => [{ value }];
const dateOf = (day: number) => new Date(Date.UTC(2027, 0, 4 + day)).toISOString().slice(0, 10);

function forecast(query: URLSearchParams) {
  const [current, daily] = ["current", "daily"].map((key) => query.get(key)?.split(",") ?? []);
  const days = Array.from({ length: Number(query.get("forecast_days") ?? 7) }, (_, day) => day);
  const invalid = current.find((name) => !(name in CURRENT)) ?? daily.find((name) => !(name in DAILY));
  if (invalid) return { error: true, reason: `Cannot initialize a variable from invalid String value ${invalid}` };
  if (query.get("latitude") !== "38.7" || days.length > 16) return { error: true, reason: "Invalid parameter" };
  const series = daily.map((name) => [name, days.map((day) => DAILY[name][Math.min(day, 2)])]);
  return {
    current: Object.fromEntries(current.map((name) => [name, CURRENT[name]])),
    daily: { time: days.map(dateOf), ...Object.fromEntries(series) },
  };
}

function wttr(place: string) {
  const hour = (wet: boolean) => ({
    weatherDesc: words(wet ? "Light rain" : "Partly Cloudy "),
    chanceofrain: wet ? "78" : "0",
    chanceofsnow: "0",
    precipMM: wet ? "1.4" : "0.0",
    windspeedKmph: "9",
  });
  return {
    current_condition: [
      { temp_C: "11", FeelsLikeC: "10", humidity: "60", windspeedKmph: "7", weatherDesc: words("Sunny") },
    ],
    nearest_area: [{ areaName: words(place), region: words(""), country: words("Portugal") }],
    weather: [0, 1, 2].map((day) => ({
      date: dateOf(day),
      mintempC: "8",
      maxtempC: "14",
      hourly: Array.from({ length: 8 }, (_, step) => hour(day === 1 && step === 6)),
    })),
  };
}

export async function startWeather() {
  const settings = { openMeteo: true, wttr: true };
  const server = await serve(async ({ url: { pathname, searchParams: query } }, response) => {
    if (!pathname.startsWith("/v1/")) {
      const place = decodeURIComponent(pathname.slice(1));
      // wttr.in says this with status 200, also when it is overloaded.
      if (!settings.wttr || place === "Atlantis") response.end("Unknown location; please try ~0,0");
      else sendJson(response, 200, query.get("format") === "j1" ? wttr(place) : {});
    } else if (!settings.openMeteo) {
      sendJson(response, 429, { error: true, reason: "Daily API request limit exceeded" });
    } else if (pathname === "/v1/search") {
      const place = PLACES[`${query.get("language") ?? "en"} ${query.get("name")}`];
      sendJson(response, 200, { results: place && [{ ...place, latitude: 38.7, longitude: -9.1 }] });
    } else {
      const answer = forecast(query);
      sendJson(response, "error" in answer ? 400 : 200, answer);
    }
  });
  return { ...server, settings };
}
