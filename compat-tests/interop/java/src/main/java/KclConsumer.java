import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;
import software.amazon.awssdk.services.cloudwatch.CloudWatchAsyncClient;
import software.amazon.awssdk.services.dynamodb.DynamoDbAsyncClient;
import software.amazon.awssdk.services.kinesis.KinesisAsyncClient;
import software.amazon.kinesis.common.*;
import software.amazon.kinesis.coordinator.Scheduler;
import software.amazon.kinesis.exceptions.InvalidStateException;
import software.amazon.kinesis.exceptions.ShutdownException;
import software.amazon.kinesis.lifecycle.events.*;
import software.amazon.kinesis.processor.*;
import software.amazon.kinesis.retrieval.KinesisClientRecord;
import software.amazon.kinesis.retrieval.polling.PollingConfig;

/**
 * Prints a stream's records until it is stopped. Arguments: STREAM APPLICATION fan-out|polling.
 * With -DstopAfter=TEXT, a shard goes no further than its first record that holds this text.
 */
public class KclConsumer implements ShardRecordProcessor {
  public static void main(String[] args) {
    var stream = args[0];
    // All three clients find Millrace through AWS_ENDPOINT_URL.
    var kinesis = KinesisClientUtil.createKinesisAsyncClient(KinesisAsyncClient.builder());
    var oldest = InitialPositionInStreamExtended.newInitialPosition(InitialPositionInStream.TRIM_HORIZON);
    var configs =
        new ConfigsBuilder(
            new SingleStreamTracker(stream, oldest),
            args[1],
            kinesis,
            DynamoDbAsyncClient.create(),
            CloudWatchAsyncClient.create(),
            UUID.randomUUID().toString(),
            KclConsumer::new);

    // The short intervals here and below are for a quick start. They are not needed for correctness.
    var leases =
        configs
            .leaseManagementConfig()
            // These two shorten the wait for the first record.
            .shardSyncIntervalMillis(1_000)
            .leaseAssignmentIntervalMillis(1_000L)
            // A worker notices its new leases sooner.
            .failoverTimeMillis(6_000)
            // A new leader is chosen sooner.
            .dynamoDbLockBasedLeaderLeaseDurationInMillis(10_000)
            .dynamoDbLockBasedLeaderHeartbeatPeriodInMillis(2_000);
    // Otherwise KCL asks the EC2 metadata address, even with AWS_EC2_METADATA_DISABLED set.
    leases
        .workerUtilizationAwareAssignmentConfig()
        .disableWorkerMetrics(true)
        // A worker that has gone stops getting leases sooner.
        .workerMetricsReporterFreqInMillis(3_000);

    var retrieval = configs.retrievalConfig();
    if (args[2].equals("polling")) {
      retrieval.retrievalSpecificConfig(
          new PollingConfig(stream, kinesis).idleTimeBetweenReadsInMillis(250));
    }

    var scheduler =
        new Scheduler(
            configs.checkpointConfig(),
            configs
                .coordinatorConfig()
                // Each shard starts sooner.
                .parentShardPollIntervalMillis(250)
                .shardConsumerDispatchPollIntervalMillis(250),
            leases,
            configs.lifecycleConfig(),
            configs.metricsConfig().metricsBufferTimeMillis(1_000),
            configs.processorConfig(),
            retrieval);
    // A worker that is stopped this way checkpoints, and another can take over without waiting.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> scheduler.startGracefulShutdown().join()));
    scheduler.run();
  }

  private String shard;
  private KinesisClientRecord lastWanted;

  @Override
  public void initialize(InitializationInput input) {
    shard = input.shardId();
  }

  @Override
  public void processRecords(ProcessRecordsInput input) {
    for (var record : input.records()) {
      if (lastWanted != null) break;
      var text = UTF_8.decode(record.data()).toString();
      System.out.println("record " + shard + " " + record.partitionKey() + " " + text);
      if (text.equals(System.getProperty("stopAfter"))) lastWanted = record;
    }
    checkpoint(input.checkpointer());
  }

  @Override
  public void shardEnded(ShardEndedInput input) {
    checkpoint(input.checkpointer());
    if (lastWanted == null) System.out.println("ended " + shard);
  }

  @Override
  public void shutdownRequested(ShutdownRequestedInput input) {
    checkpoint(input.checkpointer());
  }

  @Override
  public void leaseLost(LeaseLostInput input) {}

  private void checkpoint(RecordProcessorCheckpointer checkpointer) {
    try {
      if (lastWanted == null) checkpointer.checkpoint();
      else checkpointer.checkpoint(lastWanted.sequenceNumber(), lastWanted.subSequenceNumber());
    } catch (InvalidStateException | ShutdownException error) {
      throw new IllegalStateException(error);
    }
  }
}
