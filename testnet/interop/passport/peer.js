// Other people's software, one operation a run: `node peer.js OPERATION` reads
// JSON from standard input and writes JSON to standard output.
import { json } from "node:stream/consumers";

import * as cards from "./cards.js";
import * as credentials from "./credentials.js";
import * as dids from "./dids.js";
import * as signatures from "./signatures.js";

console.debug = console.error; // the A2A SDK reports there, and standard output is for the answer
const operations = { ...cards, ...credentials, ...dids, ...signatures };
console.log(JSON.stringify(await operations[process.argv[2]](await json(process.stdin))));
