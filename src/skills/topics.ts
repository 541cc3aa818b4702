// The gap between how people ask and how skills are described: "do I need an umbrella?" is a question for "weather".
// A model wrote both lists.
import { terms } from "../lib/text/terms.ts";

/** Entries of the form `what a description says: what a request says;`. */
const TOPICS = `
weather forecast: rain umbrella sunny cloudy windy storm humid freezing degrees temperature jacket coat snowing cold hot;
calendar event: appointment agenda meeting reschedule availability busy free booked slot diary;
reminder: remind alarm forget nudge ping;
task todo: chore errand deadline overdue pending backlog checklist;
email: mail inbox unread gmail reply cc sender spam;
message: text sms dm imessage;
contacts: phonebook number birthday address;
notes: jot memo scribble journal;
bookmark: later favourite favorite;
light: lamp bulb dim brighten brightness;
smart home: lamp thermostat heating heater warmer cooler bedroom kitchen garage doorbell plug fan blinds;
thermostat: heating warmer cooler radiator;
vacuum: hoover roomba mop floor;
camera: doorbell webcam cctv;
music playback: song album playlist band jazz rock pop classical tune play pause skip louder quieter;
speaker: volume louder quieter mute;
movie tv: film cinema episode season series netflix sitcom television watchlist;
book: novel author ebook kindle audiobook;
podcast: episode;
sports score: football soccer basketball baseball hockey tennis cricket league match team won playoffs;
news: headline happening happened current world politics;
flight: plane airline airport fly land depart boarding gate layover;
travel: trip holiday vacation itinerary hotel sightseeing abroad;
transport transit: train bus tram metro subway ferry commute timetable departure;
route directions: drive walk commute traffic far distance navigate;
places: nearby near nearest closest pharmacy cafe bar pub gym museum shop;
restaurant: dinner lunch brunch sushi pizza ramen burger thai italian reservation eat;
food delivery: takeaway takeout hungry pizza;
recipe meal: cook bake dinner supper breakfast dish ingredient leftovers pasta chicken fridge;
grocery shopping: milk eggs bread butter supermarket pantry buy;
price: cost cheap cheaper expensive worth sale discount deal;
package delivery tracking: parcel shipment courier shipped arrive fedex ups dhl;
expense spending: spent paid receipt bill purchase money;
budget finance: money savings afford salary rent debt;
bank account: balance transaction statement transfer;
currency exchange: euro dollar yen pound yuan usd eur gbp;
stock: share ticker nasdaq dow dividend earnings equity invest etf;
crypto: bitcoin ethereum btc eth dogecoin coin;
tax: deduct irs vat;
workout fitness: gym exercise squat bench deadlift lift reps cardio run jog ride steps;
training plan: marathon triathlon race;
nutrition: calories protein diet carbs macros snack ate;
health: weight pulse heart symptom sleep;
glucose: sugar diabetes insulin;
medication: pill dose prescription;
meditation mindfulness: stressed anxious calm relax breathe;
focus: distracted concentrate procrastinate pomodoro;
habit: streak routine;
language learning: spanish french german italian japanese korean mandarin vocabulary grammar practise;
translate: spanish french german italian japanese korean chinese english portuguese russian;
study: exam quiz revise homework flashcards lecture;
paper research: study journal scholar citation arxiv preprint;
math: equation integral derivative algebra calculus solve;
statistics: significant correlation regression variance;
generate image: draw paint sketch illustration picture portrait wallpaper logo artwork;
image: photo picture pic screenshot selfie jpg png;
resize: shrink enlarge smaller bigger crop;
video: clip film footage mp4 movie;
trim edit: cut shorten;
subtitles: captions;
transcribe: recording dictation memo voicemail;
speech tts: aloud narrate speak voiceover;
summarize: summary gist tldr recap overview digest;
ocr: scanned scan handwriting;
presentation pptx: slide deck powerpoint keynote pitch;
spreadsheet xlsx: excel sheet column row cell formula csv pivot;
document docx: word letter;
chart: graph plot histogram visualise;
diagram: flowchart mindmap whiteboard;
resume: cv;
contract legal: agreement lease nda clause;
writing editing: proofread rewrite polish typo wording essay;
copywriting marketing: slogan tagline catchy advert promote;
social media: instagram facebook tiktok followers hashtag;
twitter: tweet retweet;
search web: google lookup;
browser automation: click login website form;
scrape: crawl webpage;
website: site homepage;
deploy: host publish ship online;
url: link;
password: login credential passcode otp;
network: wifi router internet lan;
system cpu memory: computer laptop slow disk ram;
backup: restore;
git: commit branch merge rebase push;
debug: bug crash error exception broken failing;
code: function script program;
database sql: query table postgres mysql sqlite;
security: safe hacked malware breach vulnerability;
car vehicle: ev charging mileage fuel;`;

/** Common in requests whatever they are about. Some are rare in descriptions, and would otherwise seem to say much. */
const FILLERS = `able actually ago already always another around away back bad best better big bit came day different easy enough
  find fine first get give go going gonna good got great happy help keep kind know last let like little long look lot
  make maybe mean minute month morning need never new next nice night now ok okay old one people perfect possible pretty
  put quick quickly quite ready right say see seem show small soon sorry sound start still stuff sure take tell thing
  think today tomorrow tonight try turn use want wanna way week weekend well wonder work wrong yeah year yes
  yesterday two three four five six seven eight nine ten hundred monday tuesday wednesday thursday friday saturday
  sunday mum mom dad sister brother wife husband son daughter friend`;

interface Tables {
  fillers: Set<string>;
  topicTerms: Set<string>;
  topicsByTerm: Map<string, string[][]>;
}

let cached: Tables | undefined;

/** Made on first use, since a small library never needs them. */
function tables(): Tables {
  if (cached) return cached;
  cached = { fillers: new Set(terms(FILLERS)), topicTerms: new Set(), topicsByTerm: new Map() };
  const { topicTerms, topicsByTerm } = cached;
  for (const entry of TOPICS.split(";")) {
    const [topic = [], asked = []] = entry.split(":").map(terms);
    for (const term of topic) topicTerms.add(term);
    for (const term of asked) topicsByTerm.set(term, [...(topicsByTerm.get(term) ?? []), topic]);
  }
  return cached;
}

/** Whether a word names one of the topics. */
export function isEverydayTopic(word: string): boolean {
  return terms(word).some((term) => tables().topicTerms.has(term));
}

/** The topics that a term of a request hints at, each as the terms that a description would have. */
export function topicsOf(term: string): string[][] {
  return tables().topicsByTerm.get(term) ?? [];
}

export function isFiller(term: string): boolean {
  return tables().fillers.has(term) || /^\d{1,4}$/.test(term);
}
