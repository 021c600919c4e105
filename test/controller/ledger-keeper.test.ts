import { expect, it } from 'vitest';
import { LedgerKeeper } from '../../src/controller/ledger-keeper.js';
import { encodeLedger } from '../../src/ledger/codec.js';
import { emptyLedger } from '../../src/ledger/ledger.js';
import { silentLog } from '../../src/runtime/log.js';

it('tells its own write, whose answer was lost, from that of another', async () => {
  let stored = { text: '', version: '' };
  const store = {
    read: async () => stored,
    async write(text: string): Promise<string> {
      stored = { text, version: '1' };
      throw new Error('no answer');
    },
  };
  const keeper = new LedgerKeeper(store, 'leader', silentLog);
  const own = { ...emptyLedger(), tasksStarted: 1 };
  await expect(keeper.save(own)).rejects.toThrow('no answer');
  expect([await keeper.load(), keeper.ledger]).toEqual([false, own]);

  stored = { text: encodeLedger(emptyLedger()), version: '2' };
  expect(await keeper.load()).toBe(true);
});
