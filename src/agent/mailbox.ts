import type { Decoded } from '../intent/decode.js';
import { decodeIntent, type Intent } from '../intent/intent.js';
import { INTENT_ANNOTATION, REPORT_ANNOTATION } from '../intent/protocol.js';
import { decodeReport, type Report } from '../intent/report.js';
import type { NodeObject } from '../model/objects.js';
import { Backoff } from '../runtime/backoff.js';
import { messageOf } from '../runtime/errors.js';
import { SECOND } from '../base/duration.js';
import type { AgentPorts } from './ports.js';

/** One version of the agent's Node. */
export interface Mail {
  readonly node: NodeObject;
  readonly intent: Decoded<Intent> | undefined;
  readonly report: Report | undefined;
  readonly cordoned: boolean;
}

/** The agent's Node, which never steps back to an older version, and the writing of reports. */
export class Mailbox {
  private node: NodeObject | undefined;
  private mail: Mail | undefined;
  private failed: { readonly node: NodeObject; readonly retryAt: number } | undefined;
  private readonly backoff: Backoff;

  constructor(private readonly ports: AgentPorts) {
    this.backoff = new Backoff(ports.random, SECOND / 2, 30 * SECOND);
  }

  receive(node: NodeObject | undefined): void {
    if (node === undefined) this.ports.log.warn({}, 'the Node does not exist; waiting for it');
    // After a failed write even an older version is worth a try: etcd may have been restored.
    const trusted = this.failed?.node === this.node ? undefined : this.node;
    if (node && trusted && isOlder(node, trusted)) return;
    this.node = node;
  }

  /** How long to wait after a failed write, unless another version of the Node comes first. */
  retryInMs(): number {
    if (this.failed === undefined || this.failed.node !== this.node) return 0;
    return Math.max(0, this.failed.retryAt - this.ports.clock.monotonic());
  }

  read(): Mail | undefined {
    const { node } = this;
    if (node !== this.mail?.node) this.mail = node && toMail(node);
    return this.mail;
  }

  shows({ node }: Mail, report: Report): boolean {
    return node.metadata.annotations?.[REPORT_ANNOTATION] === JSON.stringify(report);
  }

  /** True only if the API server took the report while the Node was still as in `mail`. */
  async send({ node }: Mail, report: Report): Promise<boolean> {
    const { clock, log } = this.ports;
    try {
      const version = node.metadata.resourceVersion ?? '';
      const written = await this.ports.node.writeReport(JSON.stringify(report), version);
      if (written !== 'conflict') {
        log[report.state === 'error' || report.unfit ? 'warn' : 'info'](report, 'reported');
        this.failed = undefined;
        this.backoff.reset();
        if (this.node === node || (this.node && isOlder(this.node, written))) this.node = written;
        return true;
      }
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'cannot write the report');
    }
    this.failed = { node, retryAt: clock.monotonic() + this.backoff.nextDelayMs() };
    return false;
  }
}

function toMail(node: NodeObject): Mail {
  const intent = node.metadata.annotations?.[INTENT_ANNOTATION];
  const report = node.metadata.annotations?.[REPORT_ANNOTATION];
  return {
    node,
    intent: intent === undefined ? undefined : decodeIntent(intent),
    report: report === undefined ? undefined : decodeReport(report).value,
    cordoned: node.spec?.unschedulable === true,
  };
}

/** Only saves futile writes. Safety rests on the API server refusing a write to an old version. */
function isOlder({ metadata: a }: NodeObject, { metadata: b }: NodeObject): boolean {
  return a.uid === b.uid && Number(a.resourceVersion) < Number(b.resourceVersion);
}
