// Prints a scripted agent's transcript, for trying `casement replay` without a log of one's own.
import { syntheticTranscript } from "./synthetic.ts";

console.log(JSON.stringify(syntheticTranscript(1000)));
