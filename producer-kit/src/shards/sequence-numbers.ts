/** Compares two decimal numbers that have no leading zeros. */
export function isAfter(sequenceNumber: string, other: string): boolean {
  return sequenceNumber.length === other.length
    ? sequenceNumber > other
    : sequenceNumber.length > other.length;
}

/**
 * A sequence number's top bits hold the time its shard was created, which tells a shard from its
 * namesake in an earlier stream. AWS does not promise this: see `provenOriginOf`.
 */
export function originOf(sequenceNumber: string | bigint): bigint {
  return BigInt(sequenceNumber) >> 148n;
}

/** The origin of every number of the shard with this first one, unless its layout is new to us. */
export function provenOriginOf(startingSequenceNumber: string): bigint | undefined {
  const first = BigInt(startingSequenceNumber);
  return /^2.{45}2$/.test(first.toString(16)) ? originOf(first) : undefined;
}

/** Millrace can create a stream again within one second, so it numbers its streams in these bits. */
export function millraceStreamOf(sequenceNumber: string | bigint): bigint {
  return BigInt.asUintN(20, BigInt(sequenceNumber) >> 124n);
}
