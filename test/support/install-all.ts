import { installAll } from './tools.js';

// Before the tests, so that a missing program is one message and not a failure of each that needs it.
const problem = await installAll();
if (problem) {
  console.error(problem);
  process.exitCode = 1;
}
