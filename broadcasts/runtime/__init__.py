"""What every process needs: queues, logs, signals, and its client for Telegram."""
