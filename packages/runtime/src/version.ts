import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from './package-root.ts';

/** The version and the commit that this was built from, such as `0.3.0+866d24c`. The build writes it. */
export const readVersion = () => readFileSync(join(packageRoot(), 'dist/version'), 'utf8').trim();
