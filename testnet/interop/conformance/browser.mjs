#!/usr/bin/env node
// Stands in for the person's browser: the suite's sign-in pages redirect at once.
await fetch(process.argv[2]);
