// Prints a scripted agent's transcript, for trying `casement replay` without a log of one's own.
import { timedTranscript } from "./synthetic.ts";

console.log(JSON.stringify(timedTranscript(1000, 1, { returns: 0.1 }, 120)));
