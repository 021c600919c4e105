import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { CORE_SCHEMA, loadAll, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { toPdbView, toPodView } from '../model/pod-views.js';
import { toNodeView } from '../model/views.js';
import { parseJson } from '../render/json-line.js';
import { InputError } from '../runtime/errors.js';
import type { ClusterContents } from '../forecast/cluster.js';
import { yamlTextOf } from '../rollout/decode.js';
import { oneLine } from '../base/text.js';
import { unreadableFile } from './rollout-file.js';

const MAX_MIB = 400;
const HINT = 'Save it with: kubectl get nodes,pods,pdb --all-namespaces -o json';

const text = z.string().optional();
const count = z.number().optional();
const labels = z.record(z.string(), z.string()).optional();
const condition = z.object({
  type: z.string(),
  status: z.string(),
  lastTransitionTime: text.catch(undefined),
});
const conditions = z.array(condition).optional();
const present = z.object({}).optional();

const metadata = z.object({
  name: z.string(),
  namespace: text,
  uid: text,
  generation: count,
  creationTimestamp: z.iso.datetime({ offset: true }).optional().catch(undefined),
  deletionTimestamp: text,
  labels,
  annotations: labels,
  ownerReferences: z
    .array(
      z.object({
        apiVersion: z.string(),
        kind: z.string(),
        name: z.string(),
        uid: z.string(),
        controller: z.boolean().optional(),
      }),
    )
    .optional(),
});

const nodeSchema = z.object({
  metadata,
  spec: z
    .object({
      unschedulable: z.boolean().optional(),
      taints: z.array(z.object({ key: z.string(), value: text, effect: z.string() })).optional(),
    })
    .optional(),
  status: z.object({ conditions, nodeInfo: z.object({ bootID: text }).optional() }).optional(),
});

const container = z.object({
  image: text,
  env: z.array(z.object({ name: z.string() })).optional(),
});
const toleration = z.object({ key: text, operator: text, value: text, effect: text });

const podSchema = z.object({
  metadata,
  spec: z.object({
    nodeName: text,
    containers: z.array(container).optional(),
    tolerations: z.array(toleration).optional(),
    volumes: z.array(z.object({ emptyDir: present })).optional(),
  }),
  status: z.object({ phase: text, conditions }).optional(),
});

const requirement = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
  values: z.array(z.string()).optional(),
});

const pdbSchema = z.object({
  metadata,
  spec: z.object({
    selector: z
      .object({ matchLabels: labels, matchExpressions: z.array(requirement).optional() })
      .optional(),
    unhealthyPodEvictionPolicy: text,
  }),
  status: z
    .object({
      observedGeneration: count,
      disruptionsAllowed: count,
      currentHealthy: count,
      desiredHealthy: count,
      expectedPods: count,
    })
    .optional(),
});

const documentSchema = z.object({ kind: text, items: z.array(z.unknown()).optional() });

/** What `kubectl get -o json` or `-o yaml` printed. `-` is standard input. */
export async function readNodesFile(file: string): Promise<ClusterContents> {
  const name = oneLine(file);
  const objects = documentsOf(name, await readText(file)).flatMap(objectsOf);
  function all<T>(kind: string, schema: z.ZodType<T>): T[] {
    return objects
      .filter((object) => object.kind === kind)
      .map(({ value }, index) => {
        const { data, error } = schema.safeParse(value);
        if (!error) return data;
        const path = oneLine(error.issues[0]?.path.join('.') ?? '', 100) || 'all of it';
        throw new InputError(
          `${name}: in ${kind} number ${index + 1}, ${path} is missing or invalid`,
        );
      });
  }
  const nodes = all('Node', nodeSchema).map(toNodeView);
  if (nodes.length === 0) throw new InputError(`${name} has no Node. ${HINT}`);
  const names = new Set<string>();
  for (const node of nodes) {
    if (names.has(node.name)) throw new InputError(`${name} has node ${oneLine(node.name)} twice`);
    names.add(node.name);
  }
  return {
    nodes,
    pods: all('Pod', podSchema).map(toPodView),
    pdbs: all('PodDisruptionBudget', pdbSchema).map(toPdbView),
  };
}

async function readText(file: string): Promise<string> {
  const end = MAX_MIB * 2 ** 20;
  const bytes = await buffer(
    createReadStream(file, { end, fd: file === '-' ? 0 : undefined, highWaterMark: 2 ** 22 }),
  ).catch((error: unknown) => {
    throw unreadableFile(file, error);
  });
  if (bytes.length > end) throw new InputError(`${oneLine(file)} is larger than ${MAX_MIB} MiB`);
  return yamlTextOf(bytes);
}

/** The `yaml` package keeps every position, which would take minutes for a large cluster. */
function documentsOf(name: string, content: string): unknown[] {
  const json = parseJson(content);
  if (json !== undefined) return [json];
  try {
    return loadAll(content, undefined, { schema: CORE_SCHEMA });
  } catch (error) {
    const cause =
      error instanceof YAMLException && error.mark
        ? `line ${error.mark.line + 1}: ${oneLine(error.reason, 100)}`
        : 'it is nested too deeply';
    throw new InputError(`${name} is not JSON or YAML (${cause}). ${HINT}`);
  }
}

/** The API server's own lists, unlike kubectl's, name the kind only once. */
function objectsOf(document: unknown): { kind?: string; value: unknown }[] {
  const { kind, items = Array.isArray(document) ? (document as unknown[]) : [document] } =
    documentSchema.safeParse(document).data ?? {};
  return items.map((value) => ({
    kind: documentSchema.safeParse(value).data?.kind ?? kind?.replace(/List$/, ''),
    value,
  }));
}
