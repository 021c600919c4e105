import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Checker } from './checkers/checker.js';
import { ZONE_LABEL } from './scenario/file.js';
import { isTrue, type NodeState } from './truth/nodes.js';

/** A run in words, one line a step. Without `print` it costs nothing. */
export class Trace {
  private shown = '';

  constructor(
    private readonly clock: Clock,
    private readonly print: ((line: string) => void) | undefined,
  ) {}

  line(who: string, what: string): void {
    const time = (): string => new Date(this.clock.now()).toISOString().slice(11, 23);
    this.print?.(`${time()} ${who.padEnd(14)} ${what}`);
  }

  /** A program's warnings and errors. */
  logOf(who: string): Log {
    const ignore = (): void => {};
    const tell = (fields: object, message: string): void => {
      if (this.print && !('type' in fields)) this.line(who, `${message} ${JSON.stringify(fields)}`);
    };
    return { debug: ignore, info: ignore, warn: tell, error: tell };
  }

  steps(): Checker {
    if (!this.print) return {};
    return {
      node: ({ name, state, deleted }, before, manager) => {
        const known = before ? describe(before) : [];
        const news = deleted ? ['deleted'] : describe(state).filter((is) => !known.includes(is));
        if (news.length > 0) this.line(manager, `${name}: ${news.join(', ')}`);
      },
      pod: (before, after) => {
        if (after?.metadata.ownerReferences?.[0]?.kind !== 'DaemonSet' || !before) return;
        const readiness = isTrue(after, 'Ready') ? 'Ready' : 'not Ready';
        this.line('kubelet', `${after.spec?.nodeName}: its DaemonSet pod is ${readiness}`);
      },
      snapshot: (_, { status }) => {
        const holds = [status, ...status.groups, ...status.nodes].map(
          ({ name, hold }) => hold && `${name} ${hold.code}`,
        );
        const shown = holds.filter(Boolean).join(', ');
        if (shown !== this.shown) this.line('status', shown || 'nothing waits');
        this.shown = shown;
      },
      evicted: ({ name }, _, pod) => this.line('osroll', `${name}: evicts ${pod.metadata.name}`),
      hostCall: ({ name }, call) => call === 'status' || this.line('host', `${name}: ${call}`),
      hook: ({ id, node, phase }, { outcome }) =>
        this.line('hook', `${node}: ${phase} of ${id} says ${outcome}`),
      event: ({ id, type, group, node, to, message }) =>
        this.line('ledger', [id, type, group, node, to, message].filter(Boolean).join(' ')),
      pushed: ({ message }) => this.line('git', message.split('\n', 1).join()),
    };
  }
}

function describe({ object, cordoned, ready, bootId, intent, report }: NodeState): string[] {
  const labels = Object.keys(object.metadata.labels ?? {}).filter((key) => /pool|role/.test(key));
  return [
    ...labels.map((key) => key.replace(/.*\//, 'in ')),
    `zone ${object.metadata.labels?.[ZONE_LABEL]}`,
    cordoned ? 'cordoned' : 'schedulable',
    ready ? 'Ready' : 'not Ready',
    `boot ${bootId}`,
    intent ? `wants ${intent.wanted} ${intent.target ?? ''} (${intent.id})` : 'no intent',
    report ? `${report.active} ${report.state} (${report.id ?? 'idle'})` : 'no report',
    report?.message ?? report?.unfit ?? 'no message',
    `runs ${report?.version ?? '?'}`,
  ];
}
