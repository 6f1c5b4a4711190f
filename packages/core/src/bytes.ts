export const KB = 1024;
export const MIB = 1024 * KB;
