import type { Event, Narrative } from "../../protocol/events.ts";
import { advance, type Scene } from "../scene.ts";
import type { Window } from "../state.ts";

/** Events in the making, each of which sees those before it. */
export class Pending {
  readonly events: Event[] = [];
  scene: Scene;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  /** Adds the event, and gives its id. */
  add(event: Event): number {
    this.events.push(event);
    this.scene = advance(this.scene, [event]);
    return this.scene.state.seq;
  }
}

/** What the stubs of one rewrite are made from. */
export interface Job {
  readonly pending: Pending;
  readonly window: Window;
  readonly hide: ReadonlySet<number>;
  readonly digestTokens: number;
  readonly narrative: Narrative | undefined;
  readonly userShare: number | undefined;
}
