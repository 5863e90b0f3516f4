import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Model } from "./model.ts";
import type { Place } from "./place.ts";
import type { Query } from "./search.ts";

export interface Inspector {
  readonly model: Model;
  /** The ids of all the page's conversations. */
  readonly ids: readonly string[];
  readonly place: Place;
  readonly query?: Query;
  jump(step: number, focus?: number): void;
  scrub(step: number): void;
  searchFor(text: string): void;
}

export const InspectorContext = createContext<Inspector | undefined>(undefined);

export const useInspector = (): Inspector => useContext(InspectorContext) as Inspector;
