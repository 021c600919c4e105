/**
 * The questions whose answers the latest plan did not have. An answer can come while that plan's
 * ledger is being stored, and the plan must not cause its question to be asked a second time.
 */
export class OpenQuestions {
  private readonly underWay = new Set<string>();
  private readonly answered = new Set<string>();

  has(key: string): boolean {
    return this.underWay.has(key) || this.answered.has(key);
  }

  open(key: string): void {
    this.underWay.add(key);
  }

  answer(key: string): void {
    this.underWay.delete(key);
    this.answered.add(key);
  }

  /** A new plan has read the answers so far. */
  closeAnswered(): void {
    this.answered.clear();
  }
}
