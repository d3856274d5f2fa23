"""What people read: lines, pictures, exports and reports."""
