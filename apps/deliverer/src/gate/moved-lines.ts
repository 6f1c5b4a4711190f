import { type Line, lineKey, lineOf } from '@sendwell/core/delivery/wakeups';

const LINES_PER_PULL = 500;

/** Lines whose front may have changed, kept until their project's next gated pull releases them. */
export class MovedLines {
  readonly #byProject = new Map<string, Map<string, Line>>();

  add(line: Line): void {
    const lines = this.#byProject.get(line.project_id) ?? new Map<string, Line>();
    this.#byProject.set(line.project_id, lines.set(lineKey(line), lineOf(line)));
  }

  has(projectId: string): boolean {
    return this.#byProject.has(projectId);
  }

  /** The oldest of the project's, as many as one pull takes. */
  take(projectId: string): Line[] {
    const lines = this.#byProject.get(projectId) ?? new Map<string, Line>();
    const taken: Line[] = [];
    for (const [key, line] of lines) {
      lines.delete(key);
      if (taken.push(line) === LINES_PER_PULL) break;
    }
    if (lines.size === 0) this.#byProject.delete(projectId);
    return taken;
  }
}
