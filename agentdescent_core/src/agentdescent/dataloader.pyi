from agentdescent import hf_rows as hf_rows
from agentdescent import read_table as read_table
