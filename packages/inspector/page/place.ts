import { useEffect, useState } from "preact/hooks";

/** Where the reader is. It is kept in the URL, so that Back, reloading and sharing a link all work. */
export interface Place {
  readonly conversation: number;
  /** 0 stands for the last step. */
  readonly step: number;
  /** The message, fold or checkpoint to open in the view, or 0. */
  readonly focus: number;
}

/** Browsers refuse a burst of changes to the history, which a held arrow key would make. */
const SETTLE_MS = 150;

export function placeInUrl(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const read = (name: keyof Place): number => Math.max(0, Number.parseInt(fields.get(name) ?? "", 10) || 0);
  return { conversation: read("conversation"), step: read("step"), focus: read("focus") };
}

export function urlOf(place: Partial<Place>): string {
  const given = Object.entries(place).filter(([, value]) => value);
  return `#${given.map(([name, value]) => `${name}=${value}`).join("&")}`;
}

/** The place, and a way to move. A jump can be undone with Back; scrubbing leaves no trail. */
export function usePlace(): [Place, (place: Place, how: "jump" | "scrub") => void] {
  const [place, setPlace] = useState(placeInUrl);
  useEffect(() => {
    const follow = (): void => setPlace(placeInUrl());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => history.replaceState(null, "", urlOf(place)), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return [
    place,
    (next, how) => {
      if (how === "jump") history.pushState(null, "", urlOf(next));
      setPlace(next);
    },
  ];
}
