import { decodeLedger, encodeLedger } from '../ledger/codec.js';
import { inherit } from '../ledger/journal.js';
import { emptyLedger, type Ledger } from '../ledger/ledger.js';
import type { Log } from '../runtime/log.js';
import type { LedgerStore } from './ports.js';

/** Another leader has written the ledger since this one did. */
export class Deposed extends Error {}

/** The ledger as last read or written, and the compare-and-swap that replaces it. */
export class LedgerKeeper {
  ledger = emptyLedger();
  bytes = 0;
  /** Whether `ledger` is the stored one: not before a read, nor after a write of unknown fate. */
  isCurrent = false;
  /** Whether this leader has written the ledger, which fences every earlier leader. */
  isOwned = false;
  private version: string | undefined;
  /** The last write, while its fate is unknown. */
  private sent: { readonly ledger: Ledger; readonly text: string } | undefined;

  constructor(
    private readonly store: LedgerStore,
    private readonly identity: string,
    private readonly log: Log,
  ) {}

  /** Reads the ledger. Gives whether someone else has changed it. */
  async load(): Promise<boolean> {
    this.isCurrent = false;
    const stored = await this.store.read();
    const own = stored?.text === this.sent?.text ? this.sent?.ledger : undefined;
    const hasChanged = stored?.version !== this.version;
    if (hasChanged) {
      const ledger = own ?? (stored ? this.decode(stored.text) : emptyLedger('was deleted'));
      this.adopt(ledger, stored?.text, stored?.version);
    }
    this.isCurrent = true;
    return hasChanged && !own;
  }

  /** The accepted file, for one who may ask before the ledger has been loaded. */
  async accepted(): Promise<Ledger['accepted']> {
    if (this.version !== undefined) return this.ledger.accepted;
    const stored = await this.store.read().catch(() => undefined);
    const decoded = stored && decodeLedger(stored.text);
    return decoded && 'ledger' in decoded ? decoded.ledger.accepted : undefined;
  }

  /** Stores the ledger. Gives false if someone else changed it first. */
  async save(ledger: Ledger): Promise<boolean> {
    const text = encodeLedger(ledger);
    this.sent = { ledger, text };
    this.isCurrent = false;
    const version = await this.store.write(text, this.version);
    if (version === undefined) return false;
    this.adopt(ledger, text, version);
    this.isCurrent = true;
    return true;
  }

  private adopt(ledger: Ledger, text = '', version: string | undefined): void {
    this.sent = undefined;
    this.ledger = ledger;
    this.version = version;
    this.bytes = Buffer.byteLength(text);
    this.isOwned = ledger.installation.leader === this.identity;
  }

  private decode(text: string): Ledger {
    const decoded = decodeLedger(text);
    if (decoded.kind === 'newer') {
      throw new Error(`the ledger cannot be used: ${decoded.problem}; run a newer release`);
    }
    if (decoded.kind === 'unreadable') {
      this.log.error({ error: decoded.problem }, 'the ledger is unreadable and will be rebuilt');
      return decoded.remains;
    }
    const { leader } = decoded.ledger.installation;
    if (this.isOwned && leader !== this.identity)
      throw new Deposed(`${leader} has taken the ledger`);
    return { ...decoded.ledger, journal: inherit(decoded.ledger.journal) };
  }
}
