import { type ErrorFacts, SendwellError, ValidationError } from '@sendwell/sdk/errors';
import { InvalidArgumentError } from 'commander';
import { toJson, warn } from './output.ts';

export const EXIT = {
  failed: 1,
  usage: 2,
  denied: 3,
  notFound: 4,
  conflict: 5,
  planLimit: 6,
  unavailable: 7,
} as const;

const EXIT_BY_CODE: Record<ErrorFacts['code'], number> = {
  validation_error: EXIT.usage,
  payload_too_large: EXIT.usage,
  unauthorized: EXIT.denied,
  forbidden: EXIT.denied,
  not_found: EXIT.notFound,
  conflict: EXIT.conflict,
  precondition_failed: EXIT.conflict,
  plan_limit_exceeded: EXIT.planLimit,
  internal_error: EXIT.unavailable,
  service_unavailable: EXIT.unavailable,
  unexpected_response: EXIT.unavailable,
  connection_failed: EXIT.unavailable,
  timeout: EXIT.unavailable,
};

/** A failure that the command finds itself, before or without asking the server. */
export class CommandError extends Error {
  readonly exitCode: number;
  readonly problems: string[];

  constructor(problems: string | string[], exitCode: number = EXIT.usage) {
    super([problems].flat().join('\n'));
    this.problems = [problems].flat();
    this.exitCode = exitCode;
  }
}

export const problemsOf = ({ details }: ValidationError): [path: string, problem: string][] =>
  Object.entries(details).flatMap(([path, texts]) => texts.map((text): [string, string] => [path, text]));

function explain(error: Error): string[] {
  const problems = error instanceof ValidationError ? problemsOf(error) : [];
  if (problems.length > 0) return problems.map(([path, problem]) => `error: ${path}: ${problem}`);
  const lines = (error instanceof CommandError ? error.problems : [error.message]).map((text) => `error: ${text}`);
  if (!(error instanceof SendwellError)) return lines;
  if (error.code === 'connection_failed')
    lines.push('Is Sendwell running? --server or SENDWELL_URL names its address.');
  if (error.code === 'internal_error') lines.push(`request_id: ${error.requestId}`);
  return lines;
}

function exitCodeOf(error: Error): number {
  if (error instanceof SendwellError) return EXIT_BY_CODE[error.code] ?? EXIT.failed;
  if (error instanceof CommandError) return error.exitCode;
  // A TypeError is the SDK's way of refusing an argument.
  return error instanceof TypeError || error instanceof InvalidArgumentError ? EXIT.usage : EXIT.failed;
}

/** Tells standard error what went wrong, and sets the exit code. */
export function reportFailure(error: Error, json = false): void {
  process.exitCode = exitCodeOf(error);
  if (!json) return warn(...explain(error));
  const { code = 'command_failed', details, requestId } = error instanceof SendwellError ? error : {};
  process.stderr.write(`${toJson({ error: { code, message: error.message, details }, request_id: requestId })}\n`);
}
