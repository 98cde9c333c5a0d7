<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. CA1502 begins to board. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>10</SEQN>
    <DTTM>20260413085200</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>BOTM</STYP>
  </META>
  <FLOP>
    <FLID>102</FLID>
    <FFID>CA-CA1502-D-13APR260840-D</FFID>
    <BOTM>13APR260852</BOTM>
  </FLOP>
</MSG>
