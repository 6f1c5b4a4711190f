import { judgeStatus, retryReason, type Verdict } from '../delivery/retry.ts';

function saysAuthUnresolvable(body: Buffer): boolean {
  try {
    return (JSON.parse(new TextDecoder().decode(body)) as { code?: unknown } | null)?.code === 'auth_unresolvable';
  } catch {
    return false;
  }
}

/** As for a request, except that the response may say in `X-Jobs-Retry` whether to retry. A 2xx always succeeds. */
export function judgeJob(
  status: number,
  headers: Record<string, string | string[] | undefined>,
  body: Buffer,
): Verdict {
  const verdict = judgeStatus(status, headers['retry-after']?.toString());
  if (verdict.type === 'success') return verdict;
  const override = headers['x-jobs-retry']?.toString().toLowerCase();
  if (override === 'never') return { type: 'final', reason: 'rejected-by-endpoint' };
  if (override === 'always' && verdict.type === 'final') return { type: 'retry', reason: retryReason(status) };
  return status === 401 && saysAuthUnresolvable(body) ? { type: 'final', reason: 'auth-unresolvable' } : verdict;
}
