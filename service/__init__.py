"""The pfws REST service. Its public interface is HTTP and the command line."""
