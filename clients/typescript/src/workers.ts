/** A bounded number of jobs at once, and those that wait for their turn. */

export const MOST_WORKERS = 128; // each holds a connection, and so one of the process's files

export type Job = () => Promise<void>;

export class Workers {
  #running = 0;
  /** In order, each with the function that ends its wait. */
  readonly #waiting = new Map<Job, (hasTurn: boolean) => void>();

  /** Resolves once the job has run, or is cancelled. */
  async run(job: Job): Promise<void> {
    if (this.#running < MOST_WORKERS) this.#running++;
    else if (!(await new Promise<boolean>((resolve) => this.#waiting.set(job, resolve)))) return;
    try {
      await job();
    } finally {
      const [next] = this.#waiting.keys();
      if (next) this.#endWait(next, true);
      else this.#running--;
    }
  }

  /** Gives whether it was still waiting. */
  cancel(job: Job): boolean {
    return this.#endWait(job, false);
  }

  #endWait(job: Job, hasTurn: boolean): boolean {
    this.#waiting.get(job)?.(hasTurn);
    return this.#waiting.delete(job);
  }
}
