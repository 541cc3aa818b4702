#!/usr/bin/env node
// Prints a place's weather now and on the coming days, from Open-Meteo or, failing that, from wttr.in.
// WEATHER_API names one server to ask instead, which answers /v1/search and /v1/forecast as Open-Meteo does.
import { parseArgs } from "node:util";
import { getJson } from "./get-json.mjs";

const OTHER_SERVER = process.env.WEATHER_API?.replace(/\/+$/, "");
const PLACES_API = OTHER_SERVER || "https://geocoding-api.open-meteo.com";
const FORECAST_API = OTHER_SERVER || "https://api.open-meteo.com";
const WTTR_API = OTHER_SERVER || "https://wttr.in";
const USAGE =
  'Usage: forecast.mjs "CITY" [--imperial] [--days 1-16]. Give the name of a real city. If you do not know which, ask the user.';
/** What SKILL.md and the usage have in place of a city. A model may copy them. */
const PLACEHOLDERS = ["Anytown", "CITY"];

/** The WMO weather codes that Open-Meteo uses. */
const CONDITIONS = {
  0: "clear",
  1: "mostly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "freezing fog",
  51: "light drizzle",
  53: "drizzle",
  55: "heavy drizzle",
  56: "light freezing drizzle",
  57: "freezing drizzle",
  61: "light rain",
  63: "rain",
  65: "heavy rain",
  66: "light freezing rain",
  67: "freezing rain",
  71: "light snow",
  73: "snow",
  75: "heavy snow",
  77: "snow grains",
  80: "light showers",
  81: "showers",
  82: "violent showers",
  85: "light snow showers",
  86: "heavy snow showers",
  95: "thunderstorm",
  96: "thunderstorm with hail",
  99: "thunderstorm with heavy hail",
};

/** Both services are read in metric units. These turn a figure into text. */
const METRIC = {
  degrees: (celsius) => `${Math.round(celsius)}°C`,
  speed: (kmh) => `${Math.round(kmh)} km/h`,
  depth: (mm) => `${Number(mm.toFixed(1))} mm`,
};
const IMPERIAL = {
  degrees: (celsius) => `${Math.round(celsius * 1.8 + 32)}°F`,
  speed: (kmh) => `${Math.round(kmh / 1.609344)} mph`,
  depth: (mm) => `${(mm / 25.4).toFixed(2)} in`,
};

class BadInput extends Error {}

/** Returns the service's JSON, if it has the field that a real answer has. */
async function ask(address, parameters, field) {
  const { status, json } = await getJson(`${address}?${new URLSearchParams(parameters)}`);
  if (status === 200 && json && (!field || json[field])) return json;
  throw new Error(`${new URL(address).origin} gave no forecast (${json?.reason ?? `HTTP ${status}`}).`);
}

async function findPlace(name) {
  const search = async (text, language) =>
    (await ask(`${PLACES_API}/v1/search`, { name: text, count: 1, language })).results ?? [];
  if (!/^\p{Script=Han}+$/u.test(name)) return (await search(name, "en"))[0];
  // Some cities are listed only with 市 (city): 北京 alone finds a village. So the larger place wins.
  const found = await Promise.all([name, `${name}市`].map((text) => search(text, "zh")));
  return found.flat().toSorted((a, b) => (b.population ?? 0) - (a.population ?? 0))[0];
}

async function fromOpenMeteo(name, days) {
  const place = await findPlace(name);
  if (!place) throw new BadInput(`No place called "${name}" was found. Give only a city's English name.`);
  const parameters = {
    latitude: place.latitude,
    longitude: place.longitude,
    timezone: "auto",
    forecast_days: days,
    current: "weather_code,temperature_2m,apparent_temperature,wind_speed_10m,relative_humidity_2m",
    daily:
      "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max,precipitation_sum,wind_speed_10m_max",
  };
  const { current = {}, daily } = await ask(`${FORECAST_API}/v1/forecast`, parameters, "daily");
  return {
    source: "Open-Meteo",
    place: [place.name, place.admin1, place.country],
    now: {
      conditions: CONDITIONS[current.weather_code],
      temperature: current.temperature_2m,
      feelsLike: current.apparent_temperature,
      wind: current.wind_speed_10m,
      humidity: current.relative_humidity_2m,
    },
    days: daily.time.map((date, day) => ({
      date,
      conditions: CONDITIONS[daily.weather_code?.[day]],
      low: daily.temperature_2m_min?.[day],
      high: daily.temperature_2m_max?.[day],
      chance: daily.precipitation_probability_max?.[day],
      precipitation: daily.precipitation_sum?.[day],
      wind: daily.wind_speed_10m_max?.[day],
    })),
  };
}

/** wttr.in has three days, in steps of three hours. Its numbers are strings, and its words are `[{ value }]`. */
async function fromWttr(name, days) {
  const answer = await ask(`${WTTR_API}/${encodeURIComponent(name)}`, { format: "j1" }, "weather");
  const [current = {}] = answer.current_condition ?? [];
  const [area = {}] = answer.nearest_area ?? [];
  const words = (field) => field?.[0]?.value?.trim();
  const chanceAt = (hour) => Math.max(parseFloat(hour.chanceofrain), parseFloat(hour.chanceofsnow ?? 0));
  return {
    source: "wttr.in",
    place: [area.areaName, area.region, area.country].map(words),
    now: {
      conditions: words(current.weatherDesc)?.toLowerCase(),
      temperature: parseFloat(current.temp_C),
      feelsLike: parseFloat(current.FeelsLikeC),
      wind: parseFloat(current.windspeedKmph),
      humidity: parseFloat(current.humidity),
    },
    days: answer.weather.slice(0, days).map(({ date, mintempC, maxtempC, hourly }) => {
      // The wettest hour describes the day, or noon if none is wetter.
      const noon = hourly[Math.floor(hourly.length / 2)];
      const wettest = hourly.reduce((worst, hour) => (chanceAt(hour) > chanceAt(worst) ? hour : worst), noon);
      return {
        date,
        conditions: words(wettest.weatherDesc)?.toLowerCase(),
        low: parseFloat(mintempC),
        high: parseFloat(maxtempC),
        chance: chanceAt(wettest),
        precipitation: hourly.reduce((sum, hour) => sum + parseFloat(hour.precipMM), 0),
        wind: Math.max(...hourly.map((hour) => parseFloat(hour.windspeedKmph))),
      };
    }),
  };
}

/** A figure that the service lacks is left out, and never shown as zero. */
function describe({ source, place, now, days }, { degrees, speed, depth }) {
  const figure = (label, value, show) => Number.isFinite(value) && `${label} ${show(value)}`;
  const percent = (value) => `${value}%`;
  const list = (...parts) => parts.filter(Boolean).join(", ") || "unknown";
  const present = list(
    now.conditions,
    figure("temperature", now.temperature, degrees),
    figure("feels like", now.feelsLike, degrees),
    figure("wind", now.wind, speed),
    figure("humidity", now.humidity, percent),
  );
  const coming = days.map((day, index) => {
    const weekday = new Date(day.date).toLocaleDateString("en", { weekday: "long", timeZone: "UTC" });
    const outlook = list(
      day.conditions,
      figure("low", day.low, degrees),
      figure("high", day.high, degrees),
      figure(/snow|sleet|blizzard/.test(day.conditions) ? "chance of snow" : "chance of rain", day.chance, percent),
      day.precipitation > 0 && depth(day.precipitation),
      figure("wind", day.wind, speed),
    );
    return `${list(["Today", "Tomorrow"][index], weekday)} ${day.date}: ${outlook}`;
  });
  return [`Weather in ${list(...new Set(place))} (from ${source})`, `Now: ${present}`, ...coming].join("\n");
}

function readArguments(args) {
  const options = { imperial: { type: "boolean" }, days: { type: "string", default: "7" } };
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const name = positionals.join(" ").normalize("NFKC").trim();
    // Without a place, wttr.in would guess one from the address that asks.
    if (/[\p{L}\d]/u.test(name) && !PLACEHOLDERS.includes(name) && /^([1-9]|1[0-6])$/.test(values.days)) {
      // Tomorrow is always there, because "--days 1" is often meant as "one day ahead".
      return { name, days: Math.max(2, Number(values.days)), units: values.imperial ? IMPERIAL : METRIC };
    }
  } catch {
    // An unknown option gets the usage too.
  }
  throw new BadInput(USAGE);
}

async function forecast(args) {
  const { name, days, units } = readArguments(args);
  const report = await fromOpenMeteo(name, days).catch((first) =>
    fromWttr(name, days).catch((second) => {
      if (first instanceof BadInput || first.message === second.message) throw first;
      throw new Error(`${first.message} ${second.message}`);
    }),
  );
  return describe(report, units);
}

try {
  console.log(await forecast(process.argv.slice(2)));
} catch (error) {
  console.error(error.message);
  process.exitCode = error instanceof BadInput ? 2 : 1;
}
