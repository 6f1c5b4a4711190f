import { execFileSync } from 'node:child_process';

export const findOnPath = (program: string) =>
  execFileSync('sh', ['-c', `command -v ${program} || true`], { encoding: 'utf8' }).trim();
