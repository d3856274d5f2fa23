"""Link signatures and band plans: arrays in, arrays out."""
