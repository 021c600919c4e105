import { cpus, totalmem } from 'node:os';
import { buildBinary } from '../../src/dev/bundle.js';
import { auditRows, fleetRows } from './fleet.js';
import { measureIdle } from './idle.js';
import { commandRows, gitRows } from './offline.js';
import { measurePace, measurePaceWithPdb } from './pace.js';
import { measureFeatures, measureScale } from './scale.js';
import type { Row } from './stage.js';
import { measureSteering } from './steer.js';
import { measureWindow } from './window.js';

const PARTS: Record<string, () => Promise<Row[]>> = {
  pace: measurePace,
  pdb: measurePaceWithPdb,
  idle: measureIdle,
  window: measureWindow,
  steer: measureSteering,
  scale: measureScale,
  features: measureFeatures,
  git: gitRows,
  commands: commandRows,
  fleet: fleetRows,
  audit: auditRows,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) {
  console.error(`There is no part "${unknown}". The parts: ${Object.keys(PARTS).join(', ')}.`);
  process.exit(2);
}

await buildBinary();
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} × ${cpus()[0].model}, ${memory}, Node.js ${process.version}\n`);
console.log('| Measure | Result | Target | Met |\n| --- | --- | --- | --- |');
for (const name of chosen) {
  for (const { measure, result, target, met } of await PARTS[name]()) {
    console.log(`| ${measure} | ${result} | ${target} | ${met ? 'yes' : '**no**'} |`);
  }
}
