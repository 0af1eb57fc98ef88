"""Dense text, libsvm, Parquet and Dummy instances: cut into parts, read and write."""
